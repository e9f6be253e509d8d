"""Sound in any common format, as the samples that Whisper takes."""

import base64

import av

SAMPLE_RATE, LONGEST_SECONDS = 16_000, 600


def samples(paths: dict[str, str]) -> str:
    """16-bit mono, in base64."""
    data, resampler = bytearray(), av.AudioResampler("s16", "mono", SAMPLE_RATE)
    try:
        with av.open(paths["recording"], "r") as container:
            for frame in container.decode(audio=0):
                data += b"".join(part.to_ndarray().tobytes() for part in resampler.resample(frame))
                if len(data) > 2 * SAMPLE_RATE * LONGEST_SECONDS:
                    raise OverflowError("The recording is over ten minutes long.")
    except av.FFmpegError, IndexError:
        raise ValueError("That is not a recording that I can read.") from None
    return base64.b64encode(data).decode()
