"""Editors' buffers: the unsaved text that clients see, and the changes that go into it.

An `Editor` is one connection, with an `OpenFile` for each of its buffers. An open file follows the person's typing
and the disk. Its `Delivery` brings changes into the buffer, and its `BufferNotices` show marks and warnings there.
`Buffers` lists the open files of all editors by real path, and is all that the rest of the service needs.
"""
