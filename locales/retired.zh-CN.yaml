# Messages that the code no longer says, and that a released version may have stored. Move one here; never delete it.
