"""Do the groups differ in whether, when and how hard they respond, and what sets the escape off?"""
