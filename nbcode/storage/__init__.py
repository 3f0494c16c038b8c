"""Fitted models as JSON. docs/model-file.md describes the format, which every release must open."""

from nbcode.storage.file import ModelFileError, load, save
from nbcode.storage.records import get_kind, get_schema

__all__ = ["ModelFileError", "get_kind", "get_schema", "load", "save"]
