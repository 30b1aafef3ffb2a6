// Buttons and forms that change something, through the JSON routes.

import { refresh } from "./live.js";

const TOAST_LIFE = 4000;
const openedWith = new WeakMap(); // for each dialog, whom its draft is for
let toastTimer;

function toast(text, isBad = false) {
  const element = document.getElementById("toast");
  Object.assign(element, { hidden: false, className: isBad ? "notice bad" : "notice", textContent: text });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), isBad ? 4 * TOAST_LIFE : TOAST_LIFE);
}

async function post(operation, fields) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
  const response = await fetch(`/api/${operation}`, request).catch(() => {
    throw new Error("The dashboard does not answer. Run “agent-memory dashboard” again.");
  });
  const result = await response.json();
  if (!response.ok) throw new Error(result.message.replaceAll("`", ""));
  return result;
}

async function perform(control, fields, failed) {
  if (control.ariaBusy) return;
  const { operation, done, then, answers = "[]" } = control.dataset;
  control.ariaBusy = "true";
  try {
    const result = await post(operation, fields);
    // The reply has gone, so a failure here must not invite sending it again. That mail just stays unread.
    await Promise.allSettled(JSON.parse(answers).map((id) => post("msg_ack", { id, project: fields.project })));
    const caveat = [...(result.remains ?? []), result.notice ?? ""].join(" ").trim();
    const trigger = operation === "lesson" ? `. ${result.trigger.summary.replaceAll("`", "")}` : "";
    const outcome = caveat ? [`${done}. ${caveat}`, true] : [done + trigger];
    control.reset?.();
    control.closest("dialog")?.close();
    if (then) {
      sessionStorage.setItem("toast", JSON.stringify(outcome));
      location.assign(then.replace(/\/ID(?=\?|$)/, `/${encodeURIComponent(result.id)}`));
    } else {
      toast(...outcome);
      refresh();
    }
  } catch (error) {
    failed(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

function openDialog(dialog, fields) {
  const form = dialog.querySelector("form");
  if (openedWith.get(dialog) !== JSON.stringify(fields)) form.reset();
  openedWith.set(dialog, JSON.stringify(fields));
  for (const [name, value] of Object.entries(fields)) form.elements[name].value = value ?? "";
  dialog.querySelector("[data-shows]").textContent = fields.agent ?? "";
  dialog.querySelector(".error").hidden = true;
  for (const option of dialog.querySelectorAll("option[data-project]")) {
    const isElsewhere = fields.project && option.dataset.project !== fields.project;
    option.hidden = option.disabled = option.value === fields.agent || isElsewhere;
    option.selected = false;
  }
  dialog.showModal();
  dialog.querySelector("input:not([type=hidden], [readonly]), textarea, select, [data-closes]").focus();
}

function clicked({ target }) {
  const button = target.closest("button");
  if (!button) return;
  const fields = JSON.parse(button.dataset.arguments ?? "{}");
  if (button.dataset.operation) perform(button, fields, (message) => toast(message, true));
  else if (button.dataset.opens) openDialog(document.getElementById(button.dataset.opens), fields);
  else if ("closes" in button.dataset) button.closest("dialog").close();
}

// An empty field is left out, unless to empty it is a change.
function fieldsOf(form) {
  const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
  for (const { name, type, checked, value } of form.querySelectorAll("[data-always]")) {
    fields[name] = type === "checkbox" ? checked : value;
  }
  for (const { name, value } of form.querySelectorAll("[data-lines]")) {
    fields[name] = value.split("\n").map((line) => line.trim()).filter(Boolean);
  }
  return fields;
}

function submitted(event) {
  const form = event.target;
  if (!form.dataset.operation) return;
  event.preventDefault();
  const error = form.querySelector(".error");
  error.hidden = true;
  perform(form, fieldsOf(form), (message) => Object.assign(error, { textContent: message, hidden: false }));
}

export function enableActions() {
  document.addEventListener("click", clicked);
  document.addEventListener("submit", submitted);
  const carried = sessionStorage.getItem("toast");
  sessionStorage.removeItem("toast");
  if (carried) toast(...JSON.parse(carried));
}
