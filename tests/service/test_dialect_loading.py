import subprocess
import sys

PROGRAM = """
import sys
from editd.server import loading
loading.load_dialect(loading.MCP)
print("mcp.server.mcpserver" in sys.modules, "cryptography" in sys.modules)
from mcp import ClientSession
from mcp.server import MCPServer
print(ClientSession.__name__, MCPServer.__name__)
"""


def test_the_mcp_dialect_loads_only_a_part_of_the_sdk_and_the_rest_still_imports():
    said = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert said.splitlines() == ["False False", "ClientSession MCPServer"]
