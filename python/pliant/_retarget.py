"""One skeleton's clips on another skeleton. See docs/retargeting.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from pliant import _core, _options
from pliant._asset import Asset
from pliant._errors import Note
from pliant._execution import Execution, Verify, Workspaces, to_core, verified, warn
from pliant._files import File
from pliant._rig import Clip
from pliant._values import converted, expect

#: For each of the target's joints: the source's that it turns with, None, or two and the second's share.
JointMap = dict[str, str | tuple[str, str, float] | None]
GivenMap = Mapping[str, str | tuple[str, str, float] | None]
Names = Sequence[str] | str
_Pairs = list[tuple[str, str, str, float]]


def _pairs(joint_map: GivenMap) -> _Pairs:
    return [
        (target, entry or "", "", 0) if entry is None or isinstance(entry, str) else (target, *entry)
        for target, entry in joint_map.items()
    ]


def _joint_map(pairs: _Pairs) -> JointMap:
    return {
        target: (source, towards, share) if towards else source or None
        for target, source, towards, share in pairs
    }


def read_joint_map(path: File) -> JointMap:
    return _joint_map(_core.read_joint_map(path))


def write_joint_map(path: File, joint_map: GivenMap) -> None:
    _core.write_joint_map(Path(path).absolute(), _pairs(joint_map))


def _settings(
    joint_map: GivenMap | None, lists: Sequence[Names], match_pose: bool, ground: bool, contact: bool
) -> _core.RetargetOptions:
    keep, source, target = ([names] if isinstance(names, str) else list(names) for names in lists)
    return _core.RetargetOptions(_pairs(joint_map or {}), keep, source, target, match_pose, ground, contact)


class Retarget:
    """A plan: how the joints of one target, or of each of a list, follow a source's. Threads may share it."""

    @_options.computes
    def __init__(
        self,
        source: Asset,
        target: Asset | Sequence[Asset],
        *,
        joint_map: GivenMap | None = None,
        keep_joints: Names = (),
        source_parts: Names = (),
        target_parts: Names = (),
        match_pose: bool = True,
        ground: bool = True,
        contact: bool = True,
        **execution: Unpack[Execution],
    ) -> None:
        """The pairs in `joint_map` take the place of those that are found, and `keep_joints` get no keys.

        The parts say which of a file's characters is meant. The other keywords are the defaults of `apply`.
        """
        to_core(execution)
        self._execution = execution
        self._is_single = isinstance(target, Asset)
        settings = _settings(
            joint_map, (keep_joints, source_parts, target_parts), match_pose, ground, contact
        )
        core = expect(source, Asset, "source")._to_core()
        targets = converted(
            [target] if isinstance(target, Asset) else target, Asset, "target", Asset._to_core
        )
        plans = self._plans = [_core.Retarget(core, each, settings) for each in targets]
        self._workspaces = Workspaces(lambda chosen: _core.RetargetWorkspace(plans, chosen))
        #: One for each target.
        self.joint_maps = [_joint_map(plan.joint_map) for plan in plans]

    def __repr__(self) -> str:
        return f"<pliant.Retarget: {len(self._plans)} targets>"

    @property
    def joint_map(self) -> JointMap:
        """The first target's."""
        return self.joint_maps[0]

    @_options.computes
    def apply(
        self,
        clips: Sequence[Clip],
        *,
        fps: float | None = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> list[Clip] | list[list[Clip]]:
        """These clips of the source's, for the target; with a list of targets, a list for each.

        They are exact at their own keys and frames, or with `fps` at that rate's frames alone.
        """
        given = converted(clips, Clip, "clips", Clip._to_core)
        frames = _core.RetargetWorkspace.frame_count(given, fps)
        results = self._workspaces.run(
            self._execution | execution,
            self._plans[0].workload(frames * len(self._plans)),
            lambda workspace: verified(
                verify, frames, lambda verifier: workspace.apply(given, fps, verifier)
            ),
        )
        for plan in self._plans:
            warn(plan.notes(given))
        each = [[Clip._of(clip) for clip in own] for own in results]
        return each[0] if self._is_single else each


@_options.computes
def retarget(
    source: Asset,
    target: Asset,
    *,
    joint_map: GivenMap | None = None,
    keep_joints: Names = (),
    source_parts: Names = (),
    target_parts: Names = (),
    match_pose: bool = True,
    ground: bool = True,
    contact: bool = True,
    **execution: Unpack[Execution],
) -> Asset:
    """A copy of the target, with all the source's clips before its own. See `Retarget` for the options."""
    result, notes = _core.retarget(
        expect(source, Asset, "source")._to_core(),
        expect(target, Asset, "target")._to_core(),
        _settings(joint_map, (keep_joints, source_parts, target_parts), match_pose, ground, contact),
        to_core(execution),
    )
    warn(notes)
    return Asset._of(result)


def even_out_scales(character: Asset) -> list[Note]:
    """Moves any uneven scale above the bones into the joints' places and the skin, where it cannot shear."""
    core = expect(character, Asset, "character")._to_core()
    notes = _core.even_out_scales(core)
    evened = Asset._of(core)
    character.skeleton, character.binding = evened.skeleton, evened.binding
    character.objects, character.clips = evened.objects, evened.clips
    return notes
