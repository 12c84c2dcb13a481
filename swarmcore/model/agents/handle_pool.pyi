from typing import final

@final
class HandlePool: ...

@final
class QueryPools: ...
