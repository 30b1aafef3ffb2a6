"""When a lesson applies, and what can be learned from a conversation. Pure functions, with no model.

`matching` is the way in. It hears a lesson in three ways, the exact one first:

    reading, rules   a lesson's sentences become rules, and only a rule may stop an action
    practices        a table of what programmers describe in words, and how each looks when it is done
    evidence         the words that a lesson shares with an action, weighed

These stand on `gist` (a lesson's telling words), `shell` (what a command line runs) and `language` (word tables).
`fixes` and `orders` learn from a conversation: what mended an error, and what the user said should last.
"""
