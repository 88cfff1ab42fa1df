"""The store on Redis: one server, a Cluster, or a primary that Sentinel watches.

keys: where things lie. store and scripts.lua: the atomic steps. client: commands, errors and waiting for
replicas. topology: which server has a key. format_1: the migration of an earlier release's keys.
"""
