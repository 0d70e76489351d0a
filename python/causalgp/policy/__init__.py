"""Who should get which treatment, and the effect's linear summary."""

from causalgp.policy.learning import learn_policy
from causalgp.policy.projection import linear_projection
from causalgp.policy.recommendation import Policy
from causalgp.policy.tree import PolicyTree

__all__ = ["Policy", "PolicyTree", "learn_policy", "linear_projection"]
