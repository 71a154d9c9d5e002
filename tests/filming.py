"""Writing and reading small videos."""

from contextlib import suppress
from fractions import Fraction

import av
import av.filter


def film(
    path,
    pictures,
    rate=25,
    times=None,
    codec="libx264",
    pixels="yuv420p",
    prepare=lambda container, stream: None,
    container_format=None,
    field_order=None,
    held=None,
    **options,
):
    """`times` are in milliseconds, as is how long the last frame is `held`. `field_order` is `tff` or `bff`.

    What `prepare` returns is called once the pictures are written.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_format) as container:
        stream = None

        def mux(packets):
            for packet in packets:
                if held and round(1000 * packet.pts * float(packet.time_base)) == times[-1]:
                    packet.duration = round(held / 1000 / float(packet.time_base))
                container.mux(packet)

        for number, picture in enumerate(pictures):
            if stream is None:
                speed = {"preset": "veryfast"} if codec.startswith("libx") else {}
                quality = {"crf": "14"} if codec.startswith("lib") else {}
                woven = {"flags": "+ildct+ilme"} if field_order else {}
                stream = container.add_stream(codec, rate, quality | speed | woven | options)
                context = stream.codec_context
                context.height, context.width, context.pix_fmt = *picture.shape[:2], pixels
                stream.codec_context.time_base = stream.time_base = Fraction(1, 1000 if times else rate)
                after = prepare(container, stream)
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = times[number] if times else number, stream.codec_context.time_base
            if field_order:
                (frame,) = filtered(frame.reformat(format=pixels), "setfield", field_order)
            mux(stream.encode(frame))
        mux(stream.encode())
        if after:
            after()
    return path


def filtered(frame, name, setting=None):
    """What one of FFmpeg's filters makes of a frame."""
    graph, frames = av.filter.Graph(), []
    graph.link_nodes(graph.add_buffer(frame), graph.add(name, setting), graph.add("buffersink")).configure()
    graph.push(frame)
    graph.push(None)
    with suppress(av.EOFError):
        while True:
            frames.append(graph.pull())
    return frames


def watch(path):
    """Each frame's time and pixels, as they are stored."""
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
