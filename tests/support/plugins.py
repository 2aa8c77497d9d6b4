"""Installing a module as another package would, for the commands that a test runs."""


def install_format(name, code, folder, monkeypatch):
    (folder / f"{name}.py").write_text(code)
    (metadata := folder / f"{name}-1.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[dragoman.formats]\n{name} = {name}:CODEC\n")
    monkeypatch.setenv("PYTHONPATH", str(folder))
