"""The flags that say how to read a recording, and the account of how it was read."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from chronostream_cli.client_flags import errors_in_one_line
from chronostream_cli.console import fail

if TYPE_CHECKING:
    from chronostream_client.recordings import Options, Recording

RecordingPath = Annotated[
    str,
    typer.Argument(
        metavar="PATH", help="A folder, a zip, an .r3d, a bag, a video, webcam[:N] or realsense[:SERIAL]."
    ),
]


def _flag(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Where the recording does not say"
    )


def _options(
    format: Annotated[str | None, _flag("The reader to use, such as tum or folder.")] = None,
    depth_scale: Annotated[float | None, _flag("Metres in one unit of depth: 0.001 for millimetres.")] = None,
    depth_along: Annotated[Literal["axis", "ray"] | None, _flag("What depth is measured along.")] = None,
    intrinsics: Annotated[str | None, _flag("In pixels.", metavar="FX,FY,CX,CY[,W,H]")] = None,
    calibration: Annotated[str | None, _flag("A file of intrinsics.", metavar="FILE")] = None,
    distortion: Annotated[str | None, _flag("In OpenCV's order.", metavar="none|K1,K2,P1,P2,K3")] = None,
    fisheye: Annotated[bool, _flag("--distortion is a fisheye's k1 to k4.", "--fisheye")] = False,
    axes: Annotated[
        str | None,
        _flag("The poses' camera axes: opencv, opengl, ros, unity, ned, unreal, or letters such as luf."),
    ] = None,
    up: Annotated[str | None, _flag("World up: +z, -y or a vector such as 0,1,0.")] = None,
    fps: Annotated[float | None, _flag("Frames a second.")] = None,
    time_unit: Annotated[
        Literal["s", "ms", "us", "ns"] | None, _flag("Of times in names and tables.")
    ] = None,
    poses: Annotated[str | None, _flag("Where poses come from.", metavar="fixed|odometry|FILE")] = None,
    pose_columns: Annotated[str | None, _flag("A pose file's columns: 't x y z qw qx qy qz'.")] = None,
    pose_rows: Annotated[
        Literal["order", "number"] | None, _flag("Row n is of the nth picture, or of the one numbered n.")
    ] = None,
    invert_poses: Annotated[
        bool | None, _flag("The poses are camera-from-world.", "--invert-poses/--no-invert-poses")
    ] = None,
    pose_scale: Annotated[float | None, _flag("Metres in one unit of the poses.")] = None,
    masks: Annotated[str | None, _flag("Pictures of instance ids.", metavar="FOLDER|none")] = None,
    color_topic: Annotated[str | None, _flag("A bag's colour images.")] = None,
    depth_topic: Annotated[str | None, _flag("A bag's depth images.")] = None,
    world_frame: Annotated[str | None, _flag("A bag's tf frame that stands still.")] = None,
    every: Annotated[int, typer.Option(help="Take every nth frame.")] = 1,
    max_frames: Annotated[int | None, typer.Option(help="Stop after this many frames.")] = None,
) -> "Options":
    from chronostream_client.recordings import Options

    return Options(
        format=format,
        depth_scale_m=depth_scale,
        intrinsics=_numbers("--intrinsics", intrinsics) if intrinsics else None,
        depth_along=depth_along,
        calibration=calibration,
        distortion=()
        if distortion == "none"
        else _numbers("--distortion", distortion)
        if distortion
        else None,
        fisheye=fisheye,
        axes=axes and axes.lower(),
        time_unit=time_unit,
        pose_scale_m=pose_scale,
        masks=masks,
        up=_direction(up) if up else None,
        fps=fps,
        poses=poses,
        pose_columns=pose_columns,
        pose_rows=pose_rows,
        invert_poses=invert_poses,
        color_topic=color_topic,
        depth_topic=depth_topic,
        world_frame=world_frame,
        every=every,
        max_frames=max_frames,
    )


def with_recording_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Offers the flags above in place of the command's `options`, and turns its errors into one line."""
    flags = inspect.signature(_options).parameters
    own = [
        parameter for name, parameter in inspect.signature(command).parameters.items() if name != "options"
    ]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**arguments: Any) -> None:
        with errors_in_one_line():
            options = _options(**{name: arguments.pop(name) for name in flags})
            command(options=options, **arguments)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *flags.values())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def account(recording: "Recording") -> list[str]:
    from chronostream_client.text import printable

    count = "" if recording.count is None else f", {recording.count} frames"
    lines = [
        f"format   {recording.format}{count}",
        *(f"found    {fact}" for fact in recording.found),
        *(f"assumed  {fact} ({flag})" for flag, fact in recording.assumed.items()),
        *(f"warning  {warning}" for warning in recording.warnings),
    ]
    return list(map(printable, lines))  # They quote a recording's file names and topics.


def account_fields(recording: "Recording") -> dict[str, Any]:
    names = ("format", "up", "found", "assumed", "skipped", "warnings")
    return {name: getattr(recording, name) for name in names}


def _numbers(flag: str, text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split(r"[,;\s]+", text.strip("[]() ")))
    except ValueError:
        fail(f"{flag} takes numbers with commas between them, not {text!r}")


def _direction(text: str) -> tuple[float, float, float]:
    if axis := re.fullmatch(r"([+-]?)([xyz])", text.strip().lower()):
        text = ",".join(f"{axis[1]}1" if name == axis[2] else "0" for name in "xyz")
    up = _numbers("--up", text)
    if len(up) != 3:
        fail(f"--up takes an axis such as +z, or three numbers, not {text!r}")
    return up[0], up[1], up[2]
