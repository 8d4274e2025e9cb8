"""The one error that a user is meant to see."""


class JobError(Exception):
    """A job cannot be done. It is raised before the scene is changed."""
