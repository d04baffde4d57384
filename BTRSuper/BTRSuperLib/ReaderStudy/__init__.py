"""The reader study inside Slicer. It needs no worker. CaseNodes, Rulers, ViewGrid and Logic work on a bare scene."""
