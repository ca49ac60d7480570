"""The role of each input: truth, predictions, a baseline and so on."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Role:
    """The config key that names an input."""

    key: str
    baseline: str | None = None  # the baseline's name
    is_class_list: bool = False  # a source's own `classes`, not the source

    @classmethod
    def of_baseline(cls, name: str) -> "Role":
        return cls("baseline", name)

    @property
    def class_list(self) -> "Role":
        return replace(self, is_class_list=True)

    @property
    def side(self) -> str:
        """The key to show in a finding, where a baseline counts as `predictions`."""
        return self.key if self.baseline is None else "predictions"

    def __str__(self) -> str:
        """As a run folder records it."""
        name = self.key if self.baseline is None else f"{self.key}:{self.baseline}"
        return f"{name}.classes" if self.is_class_list else name


TRUTH, PREDICTIONS, METADATA = Role("truth"), Role("predictions"), Role("metadata")
TRAINING_SET = Role("training_set")
CLASSES, IMAGES, IMAGE_LIST = Role("classes"), Role("images"), Role("image_list")

# In a run's thresholds file, this key holds the digests of the data that they were fitted on.
FITTED_ON = "_fitted_on"
FITTING_ROLES = (TRUTH, PREDICTIONS, IMAGE_LIST)
