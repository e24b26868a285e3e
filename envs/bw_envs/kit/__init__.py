"""The bpy functions that built-in solutions are made of.

Nothing imports them. `bw_envs.plan` copies the source of those that a step calls into its action, so they
may use only each other and what a policy can import, and each needs a name of its own across these files.
"""
