"""Planned moves on real scenes, judged against the raw depth; and what planning costs."""
