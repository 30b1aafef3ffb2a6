-- To compare a prompt with those of earlier conversations, without reading their commands.
CREATE INDEX prompts_by_conversation ON entries (conversation) WHERE kind IN ('prompt', 'correction');
