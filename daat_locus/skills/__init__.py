"""OpenSkills: finding, parsing and indexing SKILL.md folders."""
