"""Taking changes back. Nothing is erased: an undo or a restore is one more change, made through `commit`.

`undo.py` reverts some recorded changes and keeps all later work. `choice.py` finds the changes that are meant,
`steps.py` turns them into a step for each file, and `folders.py` gives folders their earlier names. For all of one
client's work, `lines.py` puts the review's answer to whose each line is in place of most steps.
`restore.py` instead makes files what they were at a point, and shows a file as it was then.
Both leave alone a file that has no copy or no place to go (`obstacles.py`).
"""
