-- 0.1.0 stored an order that was given outside any repository as global, and did not record the folder. Such an order
-- stays, but stops no call: most were meant for that folder alone. `lesson --scope global` gives one its force back.
UPDATE memories SET details = json_set(details, '$.advisory', json('true'))
WHERE project = '' AND category = 'lesson' AND NOT coalesce(json_extract(details, '$.block'), 0)
  AND EXISTS (SELECT 1 FROM json_each(tags) WHERE value = 'standing-order');
