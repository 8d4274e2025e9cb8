"""The buttons. A click runs its job in the background, and a script's call waits for it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import bpy

from .errors import JobError
from .job import Job
from .rig import RigJob
from .settings import actions_property, rigidity_property, strength_property
from .transfer import TransferJob
from .transfer_shapes import ShapesJob

POLL_SECONDS = 0.1
#: In the other modes, objects lack their latest edits, and undo does not cover the whole file.
MODES = {"OBJECT", "POSE", "PAINT_WEIGHT"}


@dataclass
class Status:
    """What the panel shows."""

    job: Job | None = None
    stage: str = ""
    progress: float = 0
    outcome: str = ""
    failed: bool = False
    warnings: list[str] = field(default_factory=list)

    def begin(self, job: Job) -> None:
        self.job, self.stage, self.progress = job, "Starting", 0
        self.outcome, self.failed, self.warnings = "", False, []

    def stop(self, outcome: str = "Cancelled", failed: bool = False) -> None:
        if self.job:
            self.job.close()
            self.job, self.outcome, self.failed = None, outcome, failed


status = Status()


def redraw(context: Any) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


class JobOperator(bpy.types.Operator):
    bl_options: ClassVar = {"UNDO"}

    def make_job(self) -> Job:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        if status.job:
            cls.poll_message_set("Another job is running")
        elif context.mode not in MODES:
            cls.poll_message_set("Switch to Object Mode")
        return not status.job and context.mode in MODES

    def execute(self, context: Any) -> set[str]:
        self._job = self.make_job()
        status.begin(self._job)
        outcome = self._advance(context, 0)
        while not outcome:
            outcome = self._advance(context, POLL_SECONDS)
        return outcome

    def invoke(self, context: Any, _event: Any) -> set[str]:
        self._job = self.make_job()
        status.begin(self._job)
        if outcome := self._advance(context, 0):
            return outcome
        self._timer = context.window_manager.event_timer_add(POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type == "ESC" and event.value == "PRESS" and status.job is self._job:
            status.stop()
        elif event.type != "TIMER":
            return {"PASS_THROUGH"}
        outcome = {"CANCELLED"}
        try:
            outcome = self._advance(context, 0)
        finally:
            if outcome:
                context.window_manager.event_timer_remove(self._timer)
            redraw(context)
        return outcome or {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        """Blender calls this when it opens another file, or closes the window."""
        if status.job is self._job:
            status.stop()
        context.window_manager.event_timer_remove(self._timer)

    def _advance(self, context: Any, seconds: float) -> set[str]:
        """Takes the job's next step. Returns the operator's result, or nothing while there is more to do."""
        job = self._job
        if status.job is not job:
            return {"CANCELLED"}
        try:
            if not job.command:
                job.start(context)
            elif not job.poll(seconds):
                status.stage = job.with_names(job.command.stage) or status.stage
                status.progress = job.command.progress
            elif context.mode not in MODES:
                status.stage, status.progress = "Done; waiting for Object Mode", 1
            else:
                status.stop(job.finish(context))
                status.warnings = job.warnings
                for warning in job.warnings:
                    self.report({"WARNING"}, warning)
                self.report({"INFO"}, status.outcome)
                return {"FINISHED"}
        except (JobError, OSError) as error:
            status.stop(str(error), failed=True)
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        except KeyboardInterrupt:
            status.stop()
            return {"CANCELLED"}
        except BaseException as error:
            status.stop(f"{type(error).__name__}: {error}", failed=True)
            raise
        return set()


class Transfer(JobOperator):
    """Carry the selected source's animation to the active object"""

    bl_idname = "pliant.transfer"
    bl_label = "Transfer Actions"

    actions: actions_property()  # type: ignore[valid-type]
    rigidity: rigidity_property()  # type: ignore[valid-type]
    strength: strength_property()  # type: ignore[valid-type]

    def make_job(self) -> Job:
        return TransferJob(self.actions == "ALL", self.rigidity, self.strength)


class TransferShapes(JobOperator):
    """Carry the selected source's shape keys to the active object"""

    bl_idname = "pliant.transfer_shapes"
    bl_label = "Transfer Shape Keys"

    rigidity: rigidity_property()  # type: ignore[valid-type]
    strength: strength_property()  # type: ignore[valid-type]

    def make_job(self) -> Job:
        return ShapesJob(self.rigidity, self.strength)


class Rig(JobOperator):
    """Give the active mesh an armature and weights. If an armature is also selected, it gets those bones"""

    bl_idname = "pliant.rig"
    bl_label = "Rig Mesh"

    def make_job(self) -> Job:
        return RigJob()


class Cancel(bpy.types.Operator):
    """Stop the job, and leave the scene as it is"""

    bl_idname = "pliant.cancel"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return status.job is not None

    def execute(self, _context: Any) -> set[str]:
        status.stop()
        return {"FINISHED"}
