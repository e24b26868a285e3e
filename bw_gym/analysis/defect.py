"""One thing that went wrong."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Defect:
    """A finding about an episode.

    Attributes:
        kind: flat_stand_in, floating, interpenetrating, no_motion, no_contact, wrong_size,
            missing_deliverable or error_loop; from a model, malformed_anatomy or strayed_self_check.
        message: What was measured or seen.
        about: The objects, the file or the criterion that it concerns.
        quote: The words of the brief or spec that it goes against.
        step: The step that brought it in; 0 if the start scene had it, None if that could not be told.
        found_by: "measurement", or the model's name.
    """

    kind: str
    message: str
    about: tuple[str, ...] = ()
    quote: str = ""
    step: int | None = None
    found_by: str = "measurement"

    def same_as(self, other: "Defect") -> bool:
        """Whether the two are one defect, perhaps at different steps."""
        return self.kind == other.kind and (self.about == other.about or bool({*self.about} & {*other.about}))
