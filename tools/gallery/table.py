"""The pairs. Their eyes and hard parts are model-labelled."""

from dataclasses import replace

from gallery.labels import all_but, both, ovals, parts, pieces_with
from gallery.pairs import Body, Face, Head, Pair, Poses

MANNEQUIN, JAB, WALK = "rigs/mannequin-clips.glb", "rigs/mixamo-jab.glb", "characters/max_walk_low.glb"
MAN, WOMAN, RABBIT, ZOMBIE = (f"rigs/{name}.glb" for name in ("man", "woman", "stout-rabbit", "zombie"))
KNIGHT, BARBARIAN, ROBOT = "rigs/chibi-knight.glb", "rigs/chibi-barbarian.glb", "rigs/robot.glb"
AVATAR, BRUNETTE, VROID = "rigs/avatar.glb", "characters/brunette-t.glb", "rigs/vroid.glb"
XBOT, WITCH, CLAP = "rigs/mixamo-xbot.glb", "rigs/witch.glb", "rigs/avatar-clapping-no-mesh.fbx"
HORSE, STAG = "rigs/horse-clips.glb", "rigs/stag.glb"

GEAR = parts("Sword|Shield|Axe|Mug|Helmet|Hat")
PLATES = parts(r"^(mesh_2|Object_[1-8]\d/)")
GLASSES, ANTLERS, HAT = parts("Glasses"), parts("Horns"), parts("Witch_Head/(Purple|Gold)")

RIGGED = [
    Body("jab-man", MANNEQUIN, "Fighting Left Jab", MAN, same_skeleton=True),
    Body("jab-woman", MANNEQUIN, "Fighting Right Jab", WOMAN, same_skeleton=True),
    Body("dance-rabbit", MANNEQUIN, "Dance Charleston", RABBIT, same_skeleton=True),
    Body("jacks-zombie", MANNEQUIN, "Jumping Jacks", ZOMBIE, same_skeleton=True),
    Body("backflip-woman", MANNEQUIN, "Backflip", WOMAN, same_skeleton=True),
    Body("pushup-man", MANNEQUIN, "Pushup", MAN, same_skeleton=True),
    Body("crawl-zombie", MANNEQUIN, "Crawl RM", ZOMBIE, same_skeleton=True),
    Body("bow-avatar", MANNEQUIN, "Bow", AVATAR, hard=GLASSES),
    Body("dance-vroid", MANNEQUIN, "Dance Reach Hip", VROID),
    Body("mixamo-xbot", JAB, None, XBOT, same_skeleton=True, other_axes=True),
    Body("mixamo-knight", JAB, None, KNIGHT, hard=GEAR),
    Body("mixamo-barbarian", JAB, None, BARBARIAN, hard=GEAR),
    Body("mixamo-witch", JAB, None, WITCH, hard=HAT),
    Body("mixamo-robot", JAB, None, ROBOT, hard=PLATES),
    Body("walk-avatar", WALK, None, AVATAR, hard=GLASSES),
    Body("walk-brunette", WALK, None, BRUNETTE, hard=GLASSES),
    Body("knight-barbarian", KNIGHT, "1H_Melee_Attack_Chop", BARBARIAN, same_skeleton=True, hard=GEAR),
    Body("knight-man", KNIGHT, "Cheer", MAN),
    Body("bvh-walk-man", "rigs/bandai-walk.bvh", None, MAN),
    Body("bvh-punch-knight", "rigs/bandai-punch.bvh", None, KNIGHT, hard=GEAR),
    Body("bvh-free-vroid", "rigs/freebvh.bvh", None, VROID),
    Body("capoeira-xbot", "rigs/mixamo-capoeira-no-mesh.glb", None, XBOT),
    Body("clap-rabbit", CLAP, None, RABBIT),
    Body("clap-avatar", CLAP, None, AVATAR, hard=GLASSES),
    Body("cmu-woman", "rigs/cmu-91-48.fbx", None, WOMAN),
    Body("horse-stag", HORSE, "Rear", STAG, legs=4, hard=ANTLERS),
    Body("horse-triceratops", HORSE, "Walk", "rigs/triceratops.glb", legs=4),
    Body("fox-horse", "formats/gltf/Fox/Fox.gltf", "Survey", HORSE, legs=4),
    Body("kaiju-t-rex", "rigs/kaiju-clips.glb", "Walk RM", "rigs/t-rex.glb", legs=2),
    Body("shark-koi", "rigs/shark-clips.glb", "Swim Horizontal", "rigs/koi.glb", legs=0),
    Body("bird-eagle", "rigs/bird-clips.glb", "Flap", "rigs/eagle.glb", legs=0),
]
ALSO_BARE = {"jab-man", "jab-woman", "dance-rabbit", "jacks-zombie", "mixamo-knight", "mixamo-barbarian",
             "mixamo-witch", "mixamo-robot", "walk-avatar", "bvh-walk-man", "horse-stag"}  # fmt: skip

CAT_LION = Poses(
    "cat-lion",
    "transfer/cat-poses/cat-reference.obj",
    tuple(f"transfer/cat-poses/cat-0{k}.obj" for k in range(1, 7)),
    "transfer/lion-poses/lion-reference.obj",
    tuple(f"transfer/lion-poses/lion-0{k}.obj" for k in range(1, 7)),
)

BLINKS, SMILES = ("eyeBlinkLeft", "eyeBlinkRight"), ("mouthSmileLeft", "mouthSmileRight")
ARKIT = Face(
    "heads/arkit/Neutral.obj",
    BLINKS,
    ("jawOpen", *SMILES),
    (BLINKS, SMILES, ("jawOpen", "jawOpen")),
    eye_corners=(1203, 1191, 1212, 606),
    upright=(48.461, -36.815, -152.037),
)
ICT = Face(
    "faces/ict/generic_neutral_mesh.obj",
    ("eyeBlink_L",),
    ("jawOpen", "mouthSmile_L"),
    (),
    (3742, 3721, 1528, 1507),
)

ICT_EYES, ICT_FILMS = parts("Sclera|Iris"), parts("Lacrimal|EyeBlend|Occlusion|Lashes")
ICT_HARD = both(ICT_EYES, parts("Teeth"))
AVATAR_EYES, AVATAR_HARD = parts("Wolf3D_Eye"), parts("Wolf3D_Eye|Glasses")
BOY = Head(
    "boy", ARKIT, "heads/boy.obj", pieces_with(6903, 7480, 8057, 8141), pieces_with(6903, 7480, 0, 2706)
)
FOX = Head("fox", ARKIT, "heads/fox.obj", pieces_with(7996, 8205), pieces_with(7996, 8205, 8414, 8424))
ANIME = Head("vroid", ARKIT, VROID, parts("_EYE "))

HEADS = [
    *(
        row
        for head in (BOY, FOX, ANIME)
        for row in (
            head,
            replace(head, name=f"{head.name}-markers", markers=f"heads/markers-arkit-{head.name}.txt"),
        )
    ),
    Head("koala", ARKIT, "heads/koala.obj", pieces_with(2725, 2782), pieces_with(2725, 2782)),
    Head("sumner", ARKIT, "heads/sumner-head.obj", ovals(2.75, 5.36, 4, (1.15, 0.3, 3))),
    Head("lee", ARKIT, "heads/lee.glb", ovals(0.65, 1.6, 2, (0.4, 0.15, 1)), asleep=True),
    Head(
        "facecap",
        ARKIT,
        "heads/facecap.glb",
        pieces_with(0, 530),
        all_but(pieces_with(1634, 3588)),
    ),
    Head("brunette", ARKIT, BRUNETTE, AVATAR_EYES, AVATAR_HARD),
    Head("avatar", ARKIT, AVATAR, AVATAR_EYES, AVATAR_HARD),
    Head("ict", ARKIT, "faces/ict/identity000.obj", ICT_EYES, ICT_HARD, ICT_FILMS),
    Head("ict-ict", ICT, "faces/ict/identity001.obj", ICT_EYES, ICT_HARD, ICT_FILMS),
]

PAIRS: list[Pair] = [
    *RIGGED,
    *(replace(body, name=f"{body.name}-bare", bare=True) for body in RIGGED if body.name in ALSO_BARE),
    *(replace(body, name=f"{body.name}-cuda", emulated=True) for body in RIGGED if body.name == "bird-eagle"),
    CAT_LION,
    *(replace(head, name=f"head-{head.name}") for head in HEADS),
]
