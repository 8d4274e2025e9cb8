"""USD through usd-core: what the file layer calls. See docs/formats.md for what is kept."""

from pliant._usd_asset_reader import AssetReader
from pliant._usd_asset_writer import AssetWriter
from pliant._usd_frames import Sink, Source
from pliant._usd_stage import named_layers

__all__ = ["AssetReader", "AssetWriter", "Sink", "Source", "named_layers"]
