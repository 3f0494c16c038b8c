"""Loaders of the book's data sets. Most come in packages that the `book` extra installs."""
