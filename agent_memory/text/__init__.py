"""Reading what people type: globs, times, names, Markdown and `<private>`. Each has one parser, here."""
