"""Small sets of our own making, each in a benchmark's published layout.

A video's grey level tells its time. A question says in brackets what the scripted model is to reply.
"""

import base64
import json
import re

import cv2
import numpy as np

from tests.support.recording_writers import save

FPS, LEVELS_A_SECOND = 10, 20
SYSTEM = "You are exploring a room."


def as_told(request):
    """The scripted model."""
    return re.findall(r"\{say (.*?)\}", request.text)[-1]


def seconds_shown(request):
    """The time of each picture, by its pixels."""
    return [round(image.mean() / LEVELS_A_SECOND, 1) for image in request.images]


def video(path, seconds=6):
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter.fourcc(*"FFV1" if path.suffix == ".mkv" else "mp4v")  # The first is lossless.
    writer = cv2.VideoWriter(str(path), codec, FPS, (64, 48))
    for index in range(seconds * FPS):
        writer.write(np.full((48, 64, 3), index * LEVELS_A_SECOND // FPS, np.uint8))
    writer.release()


def write_json(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(rows), encoding="utf-8")


def ovo_s(root):
    """Of 7 queries, 4 are right. One is of a missing video, and one is rightly answered G."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    png = base64.b64encode(cv2.imencode(".png", np.full((32, 32, 3), 250, np.uint8))[1]).decode()
    words, pictures = ["near", "far", "here"], [f"data:image/png;base64,{png}"] * 2
    table = [
        ("1.1.1", "Ego4D/walk.mp4", "B", words, [1.25, 3.0], ["B", "A"]),
        ("1.1.2", "Ego4D/walk.mp4", "C", words, [2.0, 99.0], ["C"]),
        ("2.1.1", "edited_videos/walk.mp4", "G", list("1234567"), [4.0], ["G"]),
        ("2.1.1", "YouTube/gone.mp4", "A", words, [1.0], ["A"]),
        ("4.3", "edited_videos/walk.mp4", "B", pictures, [0.0], ["B"]),
    ]
    rows = [
        {
            "id": f"{subtype}_{number}",
            "video_path": path,
            "level": int(subtype[0]),
            "task_subcategory": subtype,
            "question": f"Which fits {number}? {{say {said}}}",
            "options": [list(pair) for pair in zip("ABCDEFG", options, strict=False)],
            "query_times": times,
            "evidence_times": [[0.0, 1.0]],
            "answers": answers,
        }
        for number, (subtype, path, said, options, times, answers) in enumerate(table)
    ]
    video(root / "videos/Ego4D/walk.mkv")
    video(root / "videos/edited_videos/walk.mkv")
    pq.write_table(pa.Table.from_pylist(rows), root / "ovo_s_bench.parquet")
    return root


def ucs(root, videos=None):
    """Of 4 questions, 2 are right, and one is of a missing video."""
    options = dict(zip("ABCDE", ["left", "right", "ahead", "behind", "above"], strict=True))
    table = {
        "kitchen": [("00:00:04:", "E", "E", options), ("00:00:02", "A", "B", options)],
        "hall": [("00:05", "B", "B", {"A": "yes", "B": "no", "C": None})],
        "gone": [("00:00:01", "A", "A", options)],
    }
    for uid, questions in table.items():
        rows = [
            {
                "qid": f"{uid}_{number}",
                "video_uid": uid,
                "question": f"Which fits {uid} {number}? {{say {said}}}",
                "options": choices,
                "answer_label": truth,
                "question_timestamps": timestamp,
                "category": "position",
                "subcategory": "side",
                "evidence": [
                    {"description": "later", "timestamps": {"start": "00:00:09", "end": "00:00:01"}}
                ],
            }
            for number, (timestamp, said, truth, choices) in enumerate(questions)
        ]
        write_json(root / f"QAs/{uid}-mcq.json", rows)
    for uid in ("kitchen", "hall"):
        video((videos or root) / f"{uid}.mkv")
    return root


def vistr(root, question="direct_prompting"):
    """Of 3 questions, 2 are right. The last names its options only in its words."""
    table = [("Yes", ["Yes", "No"], "A"), ("No", ["Yes", "No"], "A"), ("counterclockwise", None, "B")]
    rows = [
        {
            "id": number,
            "video": "data/Motion_Perception/spin.mp4",
            question: f'{{say {said}}} How does it turn? Answer "Clockwise" or "Counterclockwise".',
            "options": options,
            "answer": truth,
            "dimension": "Motion_Perception",
            "task": "Rotation_Direction",
        }
        for number, (truth, options, said) in enumerate(table)
    ]
    video(root / "data/Motion_Perception/spin.mp4", seconds=2)
    write_json(root / "data.json", rows)
    return root


def vsi(root):
    """Counting scores 0.5, size 0.8, and direction 0.75: two easy at 0.5, and one hard at 1."""
    sides = ["A. left", "B. right"]
    table = [
        ("object_counting", "How many chair(s) are in this room? {say 3}", None, "3"),
        ("object_counting", "How many bed(s) are in this room? {say 9}", None, "1"),
        ("object_size_estimation", "How long is the bed, in centimeters? {say 1.12 m}", None, "100"),
        ("object_rel_direction_easy", "Which side is the bed? {say A}", sides, "A"),
        ("object_rel_direction_easy", "Which side is the door? {say A}", sides, "B"),
        ("object_rel_direction_hard", "Which side is the lamp? {say B}", sides, "B"),
    ]
    names = "question_type", "question", "options", "ground_truth"
    rows = [
        {
            "id": number,
            "dataset": "arkitscenes",
            "scene_name": "41069025",
            **dict(zip(names, row, strict=True)),
        }
        for number, row in enumerate(table)
    ]
    video(root / "arkitscenes/41069025.mp4")
    (root / "test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return root


def ost(root, turns, pictures, scan="scene0001_00"):
    """`turns` are each a type, question, options and answer. They share the RGB `pictures` evenly."""
    rows, each = [], len(pictures) // len(turns)
    for index, (type, question, options, answer) in enumerate(turns):
        names = [f"{scan}/{index}_{number}.jpg" for number in range(each)]
        for name, picture in zip(names, pictures[index * each :], strict=False):
            save(root / "images" / name, picture)
        rows.append(
            {
                "scan_id": scan,
                "turn_id": index + 1,
                "system_prompt": SYSTEM,
                "new_observations": names,
                "user_message": f"The question for this turn is: {question}",
                "origin_question": question,
                "type": type,
                "answer": answer,
                "option": options,
            }
        )
    write_json(root / "OST_bench.json", rows[::-1])
    return root
