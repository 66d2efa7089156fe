"""Generated texts in several scripts, whose words decide the target."""

import numpy as np

# Words that lower the target, words that raise it, words that do nothing, and a joiner.
LANGUAGES = {
    "English": ("awful broken late", "lovely quick sturdy", "the a parcel was it", " "),
    "Russian": ("ужасно сломан поздно", "отлично быстро крепкий", "и но был это", " "),
    "Hindi": ("ख़राब टूटा देर", "बढ़िया तेज़ मज़बूत", "यह था और पार्सल", " "),
    "Chinese": ("糟糕 损坏 太慢", "很棒 迅速 结实", "这个 包裹 已经 收到 我们", ""),
    "Thai": ("แย่มาก แตกหัก ล่าช้า", "ยอดเยี่ยม รวดเร็ว ทนทาน", "พัสดุ ได้รับ แล้ว และ", ""),
}


def reviews(rows=600, seed=0, language="English", task="binary"):
    """Nearly all texts differ. `age` has a little to do with the target."""
    rng = np.random.default_rng(seed)
    *kinds, joiner = LANGUAGES[language]
    bad, good, plain = (words.split() for words in kinds)
    mood, age, texts = rng.integers(3, size=rows), rng.normal(size=rows), []
    for own in mood:
        words = [
            *rng.choice(plain, 9),
            *rng.choice(good, own),
            *rng.choice(bad, 2 - own),
        ]
        texts.append(joiner.join(rng.permutation(words)))
    signal = mood + 0.2 * age + rng.normal(scale=0.2, size=rows)
    cuts = {"binary": [1.5], "multiclass": [0.5, 1.5]}.get(task)
    return {
        "review": texts,
        "age": age,
        "y": np.digitize(signal, cuts) if cuts else signal,
    }


def salaries(ranks, rows=1500, seed=0):
    """A title's pay is its rank's plus its field's."""
    rng = np.random.default_rng(seed)
    fields = ["Tax", "Parks", "Water", "Roads", "Health", "Fire", "Courts", "Library"]
    pay_of_rank = {"Junior": 0, "Senior": 20, "Chief": 50, "Acting Chief": 50}
    rank, field = rng.choice(ranks, rows), rng.integers(len(fields), size=rows)
    return {
        "title": [f"{r} {fields[f]} Officer" for r, f in zip(rank, field, strict=True)],
        "y": np.array([pay_of_rank[r] for r in rank])
        + 3 * field
        + rng.normal(size=rows),
    }
