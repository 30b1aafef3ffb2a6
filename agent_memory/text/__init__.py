"""Reading what people type: globs, times, names and `<private>`. Each has one reader, here."""
