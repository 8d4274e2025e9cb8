"""A skeleton and a skin for a bare mesh. See docs/rigging.md."""

from pliant import _core, _options
from pliant._asset import Asset
from pliant._execution import warn
from pliant._files import File
from pliant._mesh import Mesh
from pliant._retarget import Names
from pliant._values import expect


@_options.computes
def add_rig(
    character: Asset | Mesh,
    like: Asset | None = None,
    *,
    parts: Names = (),
    rigid_parts: Names = (),
    soft_parts: Names = (),
    rig_corrections: File | None = None,
) -> Asset:
    """A copy of the character with the skeleton of `like` in it, or else a person's or a quadruped's.

    `parts` say which of a file's objects or materials are the character. Each piece of the `rigid_parts` goes
    with one bone, and the `soft_parts` bend even if they are found to be hard. `rig_corrections` is a
    file, as for `--rig-corrections`.
    """
    bare = Asset(character) if isinstance(character, Mesh) else expect(character, Asset, "character")
    own, rigid, soft = (
        [names] if isinstance(names, str) else list(names) for names in (parts, rigid_parts, soft_parts)
    )
    model = None if like is None else expect(like, Asset, "like")._to_core()
    result, notes = _core.add_rig(bare._to_core(), model, own, rigid, soft, rig_corrections)
    warn(notes)
    return Asset._of(result)
