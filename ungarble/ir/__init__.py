"""The intermediate representation: terms, programs and exact algebra on them."""
