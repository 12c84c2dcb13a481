"""Random turns for the model in model_template.txt.

In a rule, `$name` stands for an expansion of that name. Rules are separated by ` ¦ ` or by the end
of a line, and those of a name in LEAVES end the recursion.
"""

import re
import textwrap

LEAVES = {
    "int": """i ¦ i ¦ j ¦ j ¦ 0 ¦ 1 ¦ 2 ¦ -3 ¦ 7 ¦ self.n ¦ actions.id ¦ r.integer(-3, 5)
        self.limit ¦ self.double ¦ world.steps ¦ r.integer(1, 9) ¦ COUNT""",
    "float": """x ¦ x ¦ y ¦ 0.5 ¦ -0.0 ¦ 2.0 ¦ 0.1 ¦ self.x ¦ r.random() ¦ RATE ¦ world.price
        r.normal()""",
    "num": "$int ¦ $int ¦ $float ¦ $float ¦ v ¦ v ¦ $bool ¦ $edge",
    "edge": """r.choice(INTS) ¦ r.choice(FLOATS) ¦ $array[i] ¦ $array[r.integer(0, 2)] ¦ Level.MID
        world.total ¦ self.list[0] ¦ world.grid[1, i] ¦ self.account.cash ¦ MIXED[i]""",
    "array": """BOOL ¦ INT8 ¦ INT16 ¦ INT32 ¦ INT64 ¦ UINT8 ¦ UINT16 ¦ UINT32 ¦ FLOAT32
        FLOAT64""",
    "bool": "True ¦ False ¦ (i > 1) ¦ (x < 0) ¦ r.chance(0.5)",
    "str": """'a' ¦ 'b' ¦ '' ¦ ('a', 'b', 'cd', 'a')[i] ¦ self.color.name""",
    "enum": """Color.RED ¦ self.color ¦ Level.HIGH ¦ Mood.CALM ¦ Right.READ ¦ Color(i % 3 + 1)
        r.choice(list(Level)) ¦ (Right.READ | r.choice((Right.READ, Right.WRITE)))""",
    "pair": "p ¦ (i, x) ¦ (1, 2) ¦ Point(x, i) ¦ Point(j)",
    "list": "xs ¦ xs ¦ ys ¦ [i, x, 2] ¦ [1, 1.0, True]",
    "kept": """self.list ¦ self.other ¦ world.list ¦ world.alias ¦ SHARED ¦ self.account.items
        world.groups[i] ¦ xs ¦ ys""",
    "deque": "self.recent ¦ world.queue",
    "dict": "d ¦ d ¦ self.dict ¦ world.tally",
    "key": "'a' ¦ 'a' ¦ 'b' ¦ i ¦ 2 ¦ $str",
    "index": "0 ¦ -1 ¦ 0 ¦ i % 2 ¦ (i > 1) ¦ i - 2",
    "sequence": "$list ¦ $list ¦ $pair ¦ range(i + 1) ¦ SIZES ¦ self.list ¦ (3, i, 1, j, 2)",
    "items": "$sequence",
    "any": "$num ¦ $str ¦ None ¦ $enum ¦ $pair ¦ u ¦ self.any",
    "function": "abs ¦ float ¦ f ¦ keep ¦ self.bid ¦ blend ¦ (lambda v: -v) ¦ (lambda v: v % 2)",
    "operator": "+ ¦ - ¦ * ¦ + ¦ - ¦ * ¦ / ¦ // ¦ %",
    "order": "< ¦ <= ¦ > ¦ >= ¦ == ¦ !=",
    "number_place": """v ¦ v ¦ y ¦ self.x ¦ world.total ¦ world.price ¦ xs[$index] ¦ d['a']
        self.list[0] ¦ world.tally[$key] ¦ world.grid[1, i] ¦ self.account.cash
        world.account.cash ¦ $array[1]""",
    "statement": "keep($any) ¦ keep($num) ¦ v = $num",
    "jump": "break ¦ continue ¦ pass ¦ pass ¦ return",
}
BRANCHES = {
    "int": """($int + $int) ¦ ($int * $int) ¦ ($int - $int) ¦ ($int // ($int or 2)) ¦ ($int % 5)
        ($int & $int) ¦ ($int | $int) ¦ ($int ^ $int) ¦ ($int << i) ¦ ($int >> i) ¦ (~$int)
        len($sequence) ¦ len($dict) ¦ len($str) ¦ int($num) ¦ round($num) ¦ math.floor($num)
        math.ceil($num) ¦ math.trunc($float) ¦ math.gcd($int, $int) ¦ $list.count($num)
        ($int if $bool else $int) ¦ keep($int) ¦ (j := $int) ¦ Level(i % 3 + 1).value
        math.isqrt(abs($int)) ¦ len($deque) ¦ len(set($items))
        TORUS.id_of(($int, $int)) ¦ TORUS.coordinates($int)[0] ¦ bisect.bisect($list, $num)
        collections.Counter($items)[$num] ¦ len(self.set | set($items))""",
    "float": """($float $operator $num) ¦ float($num) ¦ math.sqrt(abs($num)) ¦ math.sin($num)
        math.exp($float) ¦ math.log(abs($num) + 1) ¦ math.log(abs($num) + 1, 3) ¦ math.tanh($num)
        math.atan2($num, $num) ¦ math.hypot($num, $num) ¦ math.dist($pair, $pair)
        math.copysign($num, $num) ¦ math.fmod($num, 3) ¦ round($float, i) ¦ math.fabs($num)
        math.radians($num) ¦ math.fsum($items) ¦ actions.earn($float) ¦ math.pow($num, 2)
        math.remainder($num, 2) ¦ statistics.fmean($items)""",
    "num": """($num $operator $num) ¦ ($num $operator $num) ¦ ($edge $operator $num) ¦ (-$num)
        ($num $operator $edge) ¦ ($edge $operator $edge) ¦ (+$num) ¦ abs($num) ¦ ($num ** (i - 1))
        pow(abs($num), x) ¦ divmod($num, $num)[$index] ¦ min($num, $num) ¦ max($num, $num, $num)
        sum($items) ¦ sum($items, $num) ¦ min($items, default=$num) ¦ math.prod($items)
        max($items, key=$function, default=0) ¦ $sequence[$index] ¦ ($num if $bool else $num)
        ($num or $num) ¦ ($num and $num) ¦ $function($num) ¦ blend($num, *$pair, scale=$num)
        blend(b=$num, a=$num, **{'c': $any}) ¦ $dict.get($key, $num) ¦ PRICES.get($key, 0)
        next(iter($items), $num) ¦ Point(*$pair).norm() ¦ (v := $num) ¦ keep($num) ¦ $int ¦ $float
        np.sqrt(abs($float)) ¦ np.clip($float, -1, 1) ¦ np.mean($list) ¦ np.exp($float)
        getattr(self, 'fresh', 1) ¦ statistics.mean($items)
        round($num, 1) ¦ r.choice($sequence)
        (lambda a, b=$num: a - b)($num) ¦ Account($num).cash ¦ self.account.worth
        self.account.pay($num)""",
    "bool": """($num $order $num) ¦ ($edge $order $num) ¦ ($num $order $num $order $num)
        ($any == $any) ¦ ($any != $any) ¦ (not $any) ¦ ($bool and $bool) ¦ ($bool or $bool)
        ($num in $items) ¦ ($any not in ($any, $any)) ¦ ($key in $dict) ¦ ($num in {1, 2.0, j})
        ($any is None) ¦ ($enum is $enum) ¦ ($pair $order $pair) ¦ ($list == $list)
        any(v > 1 for v in $items) ¦ all($items) ¦ bool($sequence) ¦ math.isclose($num, $num)
        math.isnan($num) ¦ math.isfinite($num) ¦ isinstance($any, (int, str)) ¦ ($str in $str)
        (type($any) is float) ¦ ($str $order $str) ¦ ($bool & $bool) ¦ ($num in self.set)
        ($num in $dict.values()) ¦ ($key in $dict.keys()) ¦ hasattr(self, 'fresh')
        isinstance($kept[0], int) ¦ ($pair in $dict.items()) ¦ ($kept == $kept)""",
    "str": """f"{$simple}" ¦ f"{$simple!r}:{$simple}" ¦ f"{x:.2f}{j:>{i + 1}}" ¦ ('%5s' % $num)
        ('%s %r' % ($any, $any)) ¦ ('%d|%.1f' % $pair) ¦ str($any) ¦ str($list) ¦ ($str + 'z')
        '{}-{}'.format($num, $str) ¦ ($str if $bool else $str) ¦ ('a', 'b')[i % 2].upper()""",
    "pair": """($num, $num) ¦ Point($num, y=$num) ¦ divmod($num, 3) ¦ $pair[::-1] ¦ (*$pair,)
        tuple($function(v) for v in $pair) ¦ ($pair if $bool else $pair) ¦ max($pair, $pair)
        Point(1, 2)._replace(x=$num) ¦ tuple(keep(v) for v in (keep(-v) for v in $pair))""",
    "list": """[$num, $num] ¦ [$num for v in $items] ¦ [v for v in $items if $bool] ¦ list($items)
        sorted($items) ¦ sorted($items, key=$function, reverse=$bool) ¦ ($list + $list)
        ($list * i) ¦ $list[$index:] ¦ $list[:$int] ¦ $list[::-1] ¦ [*$items, $num] ¦ $list.copy()
        [v * w for v in $items for w in $pair] ¦ ($list if $bool else $list)
        r.sample($sequence, 1) ¦ ($kept[-3:] + $list) ¦ ($kept + $kept)[:5]""",
    "dict": """{'a': $num, 'b': $num} ¦ dict(a=$num, b=$num) ¦ {k: $num for k in 'ab'}
        {v: $num for v in $items} ¦ ($dict if $bool else $dict) ¦ {'a': $num, i: $num}""",
    "items": """$sequence ¦ $sequence ¦ ($num for v in $items) ¦ (v for v in $items if $bool)
        map($function, $items) ¦ filter($function, $items) ¦ filter(None, $items) ¦ $deque
        reversed($sequence) ¦ (v * w for v, w in zip($sequence, $sequence)) ¦ $dict.values()
        (v + w for w, v in enumerate($items, $int)) ¦ itertools.chain($items, $items)
        range($int % 4, $int % 7, r.choice((1, 2, -1))) ¦ (w for _, w in $dict.items()) ¦ $array
        map(operator.itemgetter(1), itertools.product($pair, $items)) ¦ $kept
        {abs(v) for v in $items} ¦ sorted(set($items))""",
    "any": """$num ¦ $bool ¦ $str ¦ $pair ¦ ($any if $bool else $any) ¦ ($any or $any)
        ($any, $any)""",
    "statement": """keep($any) ¦ keep($num) ¦ keep($bool) ¦ keep(tuple($items)) ¦ keep($list)
        $number_place = $num ¦ $number_place $operator= $num ¦ $number_place += $num ¦ j = $int
        u = $any ¦ self.any = $any ¦ self.any = $kept ¦ self.color = r.choice(list(Color))
        self.n = $int ¦ self.double = $int ¦ p = $pair ¦ v, y = $pair ¦ v, *ys = $items
        xs = $list ¦ ys = xs ¦ xs += $sequence ¦ d = $dict ¦ $dict[$key] = $num ¦ COUNT += $int
        self.other = $list ¦ self.list, self.other = self.other, self.list ¦ self.other = $kept
        $kept.append($num) ¦ $kept.append($num) ¦ $kept.extend($pair) ¦ $kept.insert($int, $num)
        $kept.reverse() ¦ xs.sort(key=$function)
        $kept.sort(reverse=$bool) ¦ keep(max(d, key=d.get, default=0))
        self.account = Account($num, $list) ¦ keep(collections.Counter($items).most_common(2))
        self.set.add($num) ¦ keep(list(self.set))
        r.shuffle($kept) ¦ ys.clear() ¦ $deque.append($num)
        $deque.appendleft($num) ¦ keep($dict.pop($key, None)) ¦ $dict.setdefault($key, $num)
        $dict.update({'b': $num}) ¦ heapq.heappush(world.heap, ($num, $int)) ¦ self.list += $list
        del $kept[$index] ¦ del $dict[$key] ¦ world.list = $kept ¦ self.any = ($kept, $num)
        self.dict[$key] = $kept[0] ¦ self.other.extend($kept[:3]) ¦ self.account.items = $list
        world.log('rows', a=$num, b=$str) ¦ $compound ¦ $compound ¦ $compound ¦ $compound
        $compound ¦ $compound ¦ $compound ¦ $compound ¦ $compound ¦ $compound ¦ $compound""",
}
# In these, `; ` separates lines, and each `>` at the start of one is a level of indentation.
COMPOUND = """if $bool:; >$statement ¦ if $any:; >$statement; else:; >$statement; >$statement
    for v in $items:; >$statement; >if $bool:; >>$jump; >$statement; else:; >$statement
    for v in $items:; >$statement ¦ for w in range(i):; >late = $num; keep(late)
    for _ in range(3):; >if $bool:; >>keep(u); >u = $any
    for v in xs:; >if len(xs) < 6 and $bool:; >>xs.append($num); >elif $bool:; >>xs.remove(v)
    for v in self.list:; >if $bool:; >>self.list.remove(v); self.list.append(1)
    turns = 0; while turns < 3 and $bool:; >turns += 1; >keep($num); >if $bool:; >>$jump
    g = ($num for w in $items); $statement; keep(sum(g)) ¦ g = iter($items); keep(next(g, 0))
    def f(a, b=$num):; >nonlocal y; >y = y + b; >return a * j
    try:; >$statement; except ZeroDivisionError:; >$statement; else:; >$statement
    match $any:; >case 1 | 'a' | None:; >>$statement; >case Color.RED:; >>u = 0; >case u:; >>pass
    match $pair:; >case (0, _):; >>$statement; >case (w, 2) if $bool:; >>keep(w); >case _:; >>pass
    if world.heap:; >keep(heapq.heappop(world.heap)) ¦ if $deque:; >keep($deque.popleft())
    ys = $kept; if len(ys) > 1:; >keep(ys.pop($index)) ¦ if 'b' in self.dict:; >del self.dict['b']
    def g(n):; >for w in $items:; >>yield w + n; >yield $num; for v in g($num):; >$statement
    ys = self.list; self.list = None; $statement; self.list = ys ¦ keep([$any for _ in $items])
    for w, z in zip($sequence, $kept):; >keep((w, z)); >$statement
    $statement; $statement; if r.chance(0.3):; >$outside"""
# What the compiler leaves to the interpreter.
OUTSIDE = """print($any) ¦ assert $bool, $any ¦ raise ValueError($any) ¦ keep(UINT64[i] + $num)
    keep(FLOAT16[i] * $num) ¦ keep($any + $any) ¦ keep(2**70 + $num) ¦ keep(missing) ¦ del u
    keep(sorted({v for v in $pair})) ¦ self.fresh = $any ¦ keep(complex($num, 1)) ¦ keep($any[0])
    keep($any < $any) ¦ keep(-$any) ¦ keep(len($any)) ¦ keep($any * i) ¦ self.set.discard(i)
    keep([x] * $array[0]) ¦ keep($array[0] * (x, 1))"""
START = """j, y, v, u, p = i - 1, x / 3, i or x, None, (x, 1)
xs, ys, d, f = [i, 2, x], [j], {'a': i, 'b': x}, lambda a: a + j"""


def _rules(text):
    return [rule.strip() for line in text.splitlines() for rule in line.split(" ¦ ")]


_LEAVES = {name: _rules(text) for name, text in LEAVES.items()}
_LEAVES["simple"] = ["i", "x", "v", "u", "p", "xs", "self.color", "self.any", "FLOAT32[i]"]
_BRANCHES = {name: _rules(text) for name, text in BRANCHES.items()}
_BRANCHES |= {"compound": _rules(COMPOUND), "outside": _rules(OUTSIDE)}


def _expand(random, name, depth):
    is_leaf = name in _LEAVES and (depth <= 0 or name not in _BRANCHES or random.random() < 0.15)
    rule = random.choice((_LEAVES if is_leaf else _BRANCHES)[name])
    if name == "compound":
        depth += 1
    lines = []
    for line in rule.split("; "):
        text = line.lstrip(">") if name == "compound" else line
        indent = "    " * (len(line) - len(text))
        text = re.sub(r"\$([a-z_]+)", lambda hole: _expand(random, hole[1], depth - 1), text)
        lines.append(textwrap.indent(text, indent))
    return "\n".join(lines)


def _statement(random):
    """One that Python accepts: it forbids `:=` in some places, for one."""
    while True:
        text = _expand(random, "statement", random.choice((2, 2, 3, 3, 4)))
        try:
            compile(f"def f(y):\n{textwrap.indent(text, ' ')}", "", "exec")
        except SyntaxError:
            continue
        if len(text) < 500:
            return text


def turn(random, parts=3):
    """Each turn takes one of several parts, so that a stop in one leaves the others native."""
    lines = ["global COUNT", START, f"part = r.integer(0, {parts})"]
    for part in range(parts):
        body = [_statement(random) for _ in range(random.randint(1, 3))]
        body = "\n".join([*body, "keep((j, y, v, p, len(xs), len(ys), len(d)))"])
        if random.random() < 0.9:
            body = f"try:\n{textwrap.indent(body, '    ')}\nexcept Exception as error:\n"
            body += "    keep(repr(error))"
        lines += [f"if part == {part}:", textwrap.indent(body, "    ")]
    # A late stop must undo all that went before.
    lines += ["if r.chance(0.15):", "    print(i)"]
    return "\n".join(lines)
