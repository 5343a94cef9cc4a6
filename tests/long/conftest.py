"""Tests that take too long for every run. They have the end-to-end tests' fixtures."""

from fixtures import *  # noqa: F401,F403
