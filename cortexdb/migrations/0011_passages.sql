CREATE INDEX passages_by_session ON memories (session, at) WHERE category = 'passage';
