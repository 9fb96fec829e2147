"""Values as stored text, and back."""

from durable_cli.model.values.codecs import Codec, codec_for, encode_loosely, list_problems, untyped

__all__ = ["Codec", "codec_for", "encode_loosely", "list_problems", "untyped"]
