"""The tags that Atlas gives to memories itself, and acts on."""

LOADED = "loaded-by-claude-code"  # imported, and in every conversation of Claude Code already
MODEL_WRITTEN = "model-written"  # drawn from a conversation by AGENT_LLM_COMMAND
STANDING_ORDER = "standing-order"  # a lesson in a user's own words
TIMELINE = "timeline"  # one of another tool's routine events
