"""Prints docs/reference.md, the API reference, from the comments in the protos."""

import re
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from google.longrunning.operations_proto_pb2 import operation_info
from google.protobuf import descriptor_pb2 as pb
from google.protobuf.descriptor import FileDescriptor
from grpc_tools import protoc

PROTOS = Path(__file__).resolve().parents[1] / "protos"
SOURCES = sorted(PROTOS.glob("seewhy/v1/*.proto"))
PACKAGE = ".seewhy.v1."
HEADER = """# API reference

Made from [the protos](../protos/seewhy/v1) by `make reference`. Every name is in the package
`seewhy.v1`. [The API's rules and errors](api.md) apply to every call.
"""
# A place in a file, as protoc gives it: field numbers of descriptor.proto, each with an index.
Place = tuple[int, ...]


def api_files() -> list[FileDescriptor]:
    return [import_module(f"seewhy.v1.{source.stem}_pb2").DESCRIPTOR for source in SOURCES]


class Writer:
    def __init__(self, file: pb.FileDescriptorProto) -> None:
        self._file = file
        self._comments = {
            tuple(at.path): at.leading_comments for at in file.source_code_info.location
        }

    def services(self) -> Iterator[str]:
        for n, service in enumerate(self._file.service):
            place = (self._file.SERVICE_FIELD_NUMBER, n)
            yield from self._heading(service.name, place, "Call", "Request", "Response")
            for m, method in enumerate(service.method):
                request = "stream of " * method.client_streaming + _link(method.input_type)
                response = "stream of " * method.server_streaming + _link(method.output_type)
                if result := method.options.Extensions[operation_info].response_type:
                    response = f"a job that ends in {_link(PACKAGE + result.rpartition('.')[2])}"
                at = (*place, service.METHOD_FIELD_NUMBER, m)
                yield self._row(method.name, at, request, response)

    def types(self) -> Iterator[str]:
        for n, message in enumerate(self._file.message_type):
            yield from self._message(message, "", (self._file.MESSAGE_TYPE_FIELD_NUMBER, n))
        for n, enum in enumerate(self._file.enum_type):
            yield from self._enum(enum, "", (self._file.ENUM_TYPE_FIELD_NUMBER, n))

    def _message(self, message: pb.DescriptorProto, scope: str, place: Place) -> Iterator[str]:
        name = scope + message.name
        yield from self._heading(name, place, *(("Field", "Type") if message.field else ()))
        for n, field in enumerate(message.field):
            at = (*place, message.FIELD_FIELD_NUMBER, n)
            yield self._row(field.name, at, _field_type(field, message))
        for n, nested in enumerate(message.nested_type):
            if not nested.options.map_entry:
                at = (*place, message.NESTED_TYPE_FIELD_NUMBER, n)
                yield from self._message(nested, f"{name}.", at)
        for n, enum in enumerate(message.enum_type):
            yield from self._enum(enum, f"{name}.", (*place, message.ENUM_TYPE_FIELD_NUMBER, n))

    def _enum(self, enum: pb.EnumDescriptorProto, scope: str, place: Place) -> Iterator[str]:
        yield from self._heading(scope + enum.name, place, "Value")
        for n, value in enumerate(enum.value):
            yield self._row(value.name, (*place, enum.VALUE_FIELD_NUMBER, n))

    def _heading(self, name: str, place: Place, *columns: str) -> Iterator[str]:
        yield f"\n### {name}\n\n{self._comment(place)}"
        if columns:
            yield f"\n| {' | '.join(columns)} | Meaning |\n|{'---|' * (len(columns) + 1)}"

    def _row(self, name: str, place: Place, *cells: str) -> str:
        return f"| {' | '.join((f'`{name}`', *cells, self._comment(place)))} |"

    def _comment(self, place: Place) -> str:
        words = re.sub("buf:lint:.*", "", self._comments[place]).split()
        return " ".join(words).replace("|", r"\|").replace("<", r"\<")


def _field_type(field: pb.FieldDescriptorProto, message: pb.DescriptorProto) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of {} to {}".format(*(_field_type(part, entry) for part in entry.field))
    plain = field.Type.Name(field.type).removeprefix("TYPE_").lower()
    kind = _link(field.type_name) if field.type_name else plain
    if field.proto3_optional:
        return f"optional {kind}"
    if field.HasField("oneof_index"):
        return f"{kind}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return f"repeated {kind}" if field.label == field.LABEL_REPEATED else kind


def _link(full_name: str) -> str:
    if not full_name.startswith(PACKAGE):
        return full_name.lstrip(".")
    name = full_name.removeprefix(PACKAGE)
    return f"[{name}](#{name.replace('.', '').lower()})"


def _parsed() -> list[pb.FileDescriptorProto]:
    with TemporaryDirectory() as folder:
        includes = (
            f"-I{path}" for path in (PROTOS, PROTOS / "vendor", files("grpc_tools") / "_proto")
        )
        options = "--include_source_info", f"--descriptor_set_out={folder}/set"
        if failure := protoc.main(["protoc", *includes, *options, *map(str, SOURCES)]):
            sys.exit(failure)
        found = pb.FileDescriptorSet.FromString(Path(folder, "set").read_bytes())
    return sorted(found.file, key=lambda file: file.name)


def main() -> None:
    writers = {Path(file.name).name: Writer(file) for file in _parsed()}
    print(HEADER, "## Services", sep="\n")
    print(*(line for writer in writers.values() for line in writer.services()), sep="\n")
    for name, writer in writers.items():
        print(f"\n## {name}", *writer.types(), sep="\n")


if __name__ == "__main__":
    main()
