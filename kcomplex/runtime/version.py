"""The version. A witness decodes only under the one that made it."""

VERSION = "0.2.0"
