"""The backup, by which a change that any program makes can be taken back.

The store's *manifest* says what each file held when it was last recorded. The backup's whole job is to keep that in
step with the disk, and to write each difference into the log. A file is in one of four states:

| State | It means | It ends when |
|---|---|---|
| recorded | The manifest agrees with the disk | an event comes, and it is pending |
| pending | It may have changed, and may still be written | it has rested for half a second, or someone asks: queued |
| queued | It is in a *batch*, which has its place in the log | the batch's scan has read it: recorded |
| being saved | A client's change has it | that is recorded |

Files go through these one by one, so a log that never rests holds up no other file's copy. For example, a person saves
`a.py` while a test run keeps writing. Half a second later `a.py` is in a batch, and then at once on record.

Batches with no pause between them are a *burst*, and become one change when the pause comes. A version that a later
batch has replaced stays a change of its own. The first backup, and what happened while nobody watched, are a batch of
all files.

The backup takes no file's turn, so there are two races, and each has one rule:

- **A client saves a file that is pending or queued.** The save has in hand what it found, so it records the other
  program's change itself, in that batch's place. A scan writes nothing about a file that is being saved, or that has a
  record newer than its batch. It makes the file pending again.
- **A file changes again before its batch is scanned.** Whoever needs the order, such as a checkpoint or an agent's
  shell command, waits for the scan. If that wait runs out, the batch is *outrun*: it records the version that it
  came too late for as one with no copy, so that the loss is named.

A recorded file may lack a copy for a while. The first backup, and a batch with very many new files, enter only their
names. `filling` copies those between batches, and also any file that had no room before.

| Module | Job |
|---|---|
| `backups`, `roots` | Starting a backup, checkpoints and commands; following a folder that is renamed or removed |
| `intake`, `trackers` | Which workspace each event, save and late author concerns |
| `tracker`, `recorder` | One workspace's pending files and bursts; the queue of its batches |
| `batch`, `scan`, `filling` | What a batch is; recording one; making the copies that are still missing |
| `authors` | Which agent's command made a change, and which files git rewrote |
| `precious`, `tool_made`, `placeholders` | Which files with no copy would be a loss; what tools and sandboxes make |
| `points`, `commit_point` | What files were at an earlier time |
"""
