"""`monitor decrypt-state`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from monitor.cli.options import ConfigFile


def decrypt_state(
    config: ConfigFile, folder: Annotated[Path, Argument(metavar="FOLDER", help="A new directory for the copy.")]
) -> None:
    """Write an unencrypted copy of the state, for a rollback. Card numbers can be recovered from it."""
    from monitor.cli import console
    from monitor.config.connections import local_folder
    from monitor.errors import InputError
    from monitor.runtime.configure import load_config
    from monitor.state.encryption import copy_decrypted
    from monitor.state.key import state_key
    from monitor.state.stores import Folder, open_store

    settings = load_config(config)
    location = settings.state_dir
    if not location:
        raise InputError(f"{config} has no state.dir")
    if folder.exists():
        raise InputError(f"{folder} exists; name a new folder")
    own_folder = local_folder(location)
    if own_folder and folder.resolve().is_relative_to(own_folder.resolve()):
        raise InputError(f"{folder} is in state.dir; name a folder outside it")
    copied = copy_decrypted(open_store(location), state_key(settings.state, location), Folder(folder))
    if not copied:
        raise InputError(f"{location} has no state that this key can read")
    console.notes.print(f"Copied {copied:,} files to {folder}. Guard them as you would card data.")
