"""The table reader, and the folders that runs write.

A user's table passes through these modules in turn:

    files    the bytes, their encoding, and a message for what is no table
    grid     rows of cells, from text or from each sheet of a workbook
    header   which row has the names, and whether units stand below it
    reader   a `Table`, with short rows filled and ragged ones refused
    table    a column as numbers or labels, when somebody asks for it

Nothing is converted before it is asked for, so a column that no analysis uses may hold anything. Where a file
could mean two things, as 1,234 can, it is refused with its row and column, and never guessed at.
"""
