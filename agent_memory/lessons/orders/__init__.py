"""What a user's own words teach, found with no model. The surer the sign, the more Atlas does by itself.

    standing      a plain order ("from now on…", "never…") becomes a lesson; `ends` and `reversal` end it
    corrections   what only looks like a lasting rule is put to the agent, which can tell
    habits        what is asked for in many conversations is proposed to the user

Those are pure functions, over `pastes` (which lines are the user's), `sentences` and `cues` (the telling phrases of
each language). `learner` and `proposals` store what they find.
"""
