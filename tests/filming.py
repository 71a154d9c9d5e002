"""Writing and reading small videos."""

from fractions import Fraction

import av


def film(
    path,
    pictures,
    rate=25,
    times=None,
    codec="libx264",
    pixels="yuv420p",
    prepare=lambda container, stream: None,
    **options,
):
    """`times` are in milliseconds. What `prepare` returns is called once the pictures are written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = None
        for number, picture in enumerate(pictures):
            if stream is None:
                speed = {"preset": "veryfast"} if codec.startswith("libx") else {}
                stream = container.add_stream(codec, rate, {"crf": "14"} | speed | options)
                context = stream.codec_context
                context.height, context.width, context.pix_fmt = *picture.shape[:2], pixels
                stream.codec_context.time_base = stream.time_base = Fraction(1, 1000 if times else rate)
                after = prepare(container, stream)
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = times[number] if times else number, stream.codec_context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if after:
            after()
    return path


def watch(path):
    """Each frame's time and pixels, as they are stored."""
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
