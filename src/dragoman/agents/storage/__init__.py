"""The kinds of storage that the agents' file formats share.

The order of records is that of an `event_log`, a `parent_chain` or a `document`. Sessions lie in
`files`, in a `collection` file, or in a `sqlite` database.
"""
