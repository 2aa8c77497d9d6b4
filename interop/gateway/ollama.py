"""A real model server: Ollama from conda-forge, with a model small enough for one core."""

import os
import subprocess
from contextlib import contextmanager

from interop import toolbox
from tests.mcp.listening import free_port, listening

MODEL = "smol"
_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES = ("*.json", "model.safetensors")
_DOWNLOAD = """
import sys, huggingface_hub
huggingface_hub.snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=sys.argv[3:])
"""
# The model's own template has no place for tools.
_MODELFILE = '''\
FROM %s
PARAMETER num_thread 1
PARAMETER num_predict 60
PARAMETER top_k 1
PARAMETER stop <|im_end|>
TEMPLATE """{{- if .Tools }}<|im_start|>system
Tools:
{{ range .Tools }}{{ .Function.Name }}: {{ .Function.Description }}
{{ end }}<|im_end|>
{{ end }}
{{- range .Messages }}<|im_start|>{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}
{{ .Content }}
{{- if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name":"{{ .Function.Name }}","arguments":{{ .Function.Arguments }}}
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
'''


def install():
    """Gives the program, and the folder of the model's weights."""
    with toolbox.installing("smollm2", (_REPOSITORY,)) as lacking:
        if lacking:
            python = toolbox.venv("huggingface", "huggingface_hub") / "python"
            folder = toolbox.TOOLS / "smollm2"
            subprocess.run([python, "-c", _DOWNLOAD, _REPOSITORY, folder, *_FILES], check=True)
    return toolbox.conda("ollama", "ollama=0.24.0=cpu*") / "ollama", toolbox.TOOLS / "smollm2"


@contextmanager
def serving(folder):
    """Gives the base URL of its Chat API."""
    (program, weights), port = install(), free_port()
    env = {"OLLAMA_HOST": f"127.0.0.1:{port}", "HOME": str(folder)}
    (folder / "Modelfile").write_text(_MODELFILE % weights.resolve())
    with listening(program, "serve", env=env, port=port, quiet=True):
        create = [program, "create", MODEL, "-f", folder / "Modelfile"]
        subprocess.run(create, env=os.environ | env, check=True, capture_output=True)
        yield f"http://127.0.0.1:{port}/v1"
