"""The official SDKs as judges: of requests by their types, and of streams by reading them.

The real agents judge the transcripts that requests become.
"""

from interop import agents
from interop.toolbox import venv


def sdk_python():
    pins = ("anthropic==2.25.0", "openai==3.77.0", "google-genai==3.12.0", "msgspec==0.23.0")
    return venv("provider-sdks", *pins) / "python"


def boto3_packages():
    return next(venv("aws-sdk", "boto3==1.45.11").parent.glob("lib/python*/site-packages"))


def install():
    boto3_packages()
    sdk_python()
    agents.install()
