"""template.yaml, with CloudFormation's functions worked out for one set of parameters."""

import re
from collections.abc import Mapping
from typing import Any

from cfnlint.decode import cfn_yaml

from .settings import ACCOUNT, REGION, ROOT

ABSENT = object()


def load() -> Any:
    return cfn_yaml.load(str(ROOT / "template.yaml"))


class Stack:
    """A reference to a resource gives `<Name>` or `<Name.Attribute>`, unless `values` has it."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.template = load()
        declared = self.template["Parameters"]
        self.values = {
            "AWS::Partition": "aws",
            "AWS::Region": REGION,
            "AWS::AccountId": ACCOUNT,
            "AWS::StackName": "registrar",
            "AWS::StackId": f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/registrar/1",
            "AWS::NoValue": ABSENT,
            **{name: parameter["Default"] for name, parameter in declared.items() if "Default" in parameter},
            **values,
        }
        for name, parameter in declared.items():
            assert re.fullmatch(parameter.get("AllowedPattern", ".*"), str(self.values[name])), name

    def resources(self) -> dict[str, Any]:
        """The properties of each resource that would be created."""
        return {
            name: self.resolve(self.properties(resource))
            for name, resource in self.template["Resources"].items()
            if "Condition" not in resource or self.holds(resource["Condition"])
        }

    def outputs(self) -> dict[str, str]:
        return {name: self.resolve(output["Value"]) for name, output in self.template["Outputs"].items()}

    def properties(self, resource: Any) -> Any:
        """A function's include SAM's globals."""
        own = resource.get("Properties", {})
        if resource["Type"] != "AWS::Serverless::Function":
            return own
        common = self.template["Globals"]["Function"]
        variables = {**common["Environment"]["Variables"], **own.get("Environment", {}).get("Variables", {})}
        return {**common, **own, "Environment": {"Variables": variables}}

    def holds(self, condition: str) -> bool:
        return bool(self.resolve(self.template["Conditions"][condition]))

    def reference(self, name: str) -> Any:
        if name in self.values:
            return self.values[name]
        resource = self.template["Resources"][name.split(".")[0]]
        assert "Condition" not in resource or self.holds(resource["Condition"]), f"{name} is not created"
        return f"<{name}>"

    def resolve(self, node: Any) -> Any:
        match node:
            case {"Ref": name}:
                return self.reference(name)
            case {"Fn::GetAtt": path}:
                return self.reference(".".join(path))
            case {"Fn::If": [condition, then, otherwise]}:
                return self.resolve(then if self.holds(condition) else otherwise)
            case {"Condition": str(name)}:
                return self.holds(name)
            case {"Fn::Sub": str(text)}:
                return self.substitute(text, {})
            case dict():
                resolved = {key: self.resolve(value) for key, value in node.items()}
                return self.apply({key: value for key, value in resolved.items() if value is not ABSENT})
            case list():
                return [item for item in map(self.resolve, node) if item is not ABSENT]
            case _:
                return node

    def apply(self, node: dict[str, Any]) -> Any:
        match node:
            case {"Fn::Sub": [text, variables]}:
                return self.substitute(text, variables)
            case {"Fn::Split": [separator, text]}:
                return text.split(separator)
            case {"Fn::Join": [separator, items]}:
                return separator.join(items)
            case {"Fn::Select": [index, items]}:
                return items[index]
            case {"Fn::FindInMap": [name, row, column]}:
                return self.template["Mappings"][name][row][column]
            case {"Fn::Equals": [left, right]}:
                return left == right
            case {"Fn::Not": [operand]}:
                return not operand
            case {"Fn::And": operands}:
                return all(operands)
            case _:
                assert not any(key.startswith("Fn::") for key in node), node
                return node

    def substitute(self, text: str, variables: Mapping[str, str]) -> str:
        return re.sub(
            r"\$\{(.+?)\}", lambda m: variables[m[1]] if m[1] in variables else str(self.reference(m[1])), text
        )
