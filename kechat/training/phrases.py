"""The wordings of the drills. `{x}` is a term, and `{kind}` the class that it belongs to."""


def _options(text: str) -> tuple[str, ...]:
    return tuple(option.strip() for option in text.split("|"))


GENERAL_QUESTIONS = _options(
    """What is {x}? | What's {x}? | Who is {x}? | What are {x}? | What is a {x}? | Who was {x}?
    | What is the {x}? | Tell me about {x}. | Tell me more about {x}, please. | Define {x}.
    | Can you tell me about {x}? | Do you know what {x} is? | Do you know anything about {x}?
    | What do you know about {x}? | Have you heard of {x}? | What does {x} mean? | Describe {x}.
    | Explain {x} to me. | Could you explain what {x} is? | I'd like to know what {x} is.
    | I don't know what {x} is. | I have never heard of {x}. What is it? | {x}? What's that? | {x}?
    | What kind of thing is {x}? | I wonder what {x} could be. | Are you familiar with {x}?
    | Someone mentioned {x} today. What is that? | I saw the name {x} and don't understand it.
    | Give me some information on {x}. | I need to find out about {x}. | Help me understand {x}.
    | My friend keeps talking about {x}, and I have no idea what she means. | Remind me what {x} is.
    | I'm curious about {x}. | Please say what {x} refers to. | I forgot who {x} is.
    | I was reading an article and {x} came up. Any idea? | What would {x} be, then?
    | There is something called {x} on this list. Can you help? | Meaning of {x}, please.
    | Sum {x} up for me. | Write a line about {x}. | My son wants to know what {x} is.
    | A customer asked me what {x} is and I couldn't say. | Say a few words about {x}."""
)
DETAIL_QUESTIONS = _options(
    """What is {x} for? | What is {x} used for? | Where is {x}? | Where does {x} come from?
    | Who made {x}? | When did {x} start? | What is {x} made of? | How does {x} work?
    | What is {x} known for? | What does {x} do? | What is {x} like? | How big is {x}?
    | Is {x} a {kind}? | Is {x} some sort of {kind}? | Which {kind} is {x}? | How old is {x}?
    | How much is {x}? | What is special about {x}? | Where can I find {x}? | Why do people use {x}?
    | What does {x} look like? | Does {x} have anything unusual in it? | Who is {x} meant for?
    | How long does {x} last? | In which country is {x}? | How many parts does {x} have?
    | Can {x} be used every day? | I'd like to know where {x} is from. | Tell me what goes into {x}.
    | Do you know who is behind {x}? | If I get {x}, what should I expect?
    | Was {x} ever popular? | Will {x} work for a beginner? | Should I be careful with {x}?
    | At what age can children have {x}? | Whose idea was {x}? | Would {x} be any good in winter?
    | How often is {x} needed? | What happens during {x}? | Did {x} win anything? | Is {x} safe?
    | What colour is the outside of {x}? | Where would I go to see {x}? | Has {x} been around long?
    | Give me the price of {x}. | I need the date of {x}. | List the ingredients of {x}.
    | Who can take part in {x}? | When is the best time for {x}? | What do I need for {x}?
    | Name the maker of {x}. | Will {x} make me sleepy? | How long should I leave {x} for?
    | What is inside {x}? | When did {x} end? | What is the point of {x}?"""
)
FOLLOW_UPS = _options(
    """What is it? | What is that, exactly? | Do you know what it is? | Tell me more about it.
    | What do you know about it? | Where is it from? | What is it for? | Can you describe it?"""
)
OPENERS = _options(
    """Hi! | Hello. | Hey, | Quick question: | Sorry, | Okay. | So | By the way, | Thanks. | Hmm,
    | Excuse me, | One more thing. | Well, | Guess what, | Honestly, | Good morning."""
)

# Each kind of remark, with reactions that suit it whatever the term is.
REMARKS = tuple(
    (_options(remarks), _options(reactions))
    for remarks, reactions in [
        (
            """I just bought some {x}! | I got a new {x} yesterday. | My {x} arrived this morning.
            | We ordered {x} last week. | I was given {x} for my birthday. | I finally found {x}.
            | We have started using {x} at work. | I picked up {x} on the way home.
            | I signed up for {x}. | We switched to {x} a month ago.""",
            """Oh, nice! How are you finding the {kind} so far?
            | Oh, the {kind}! I hope it turns out well. What made you choose it?""",
        ),
        (
            """I tried {x} for the first time today. | We went to see {x} at the weekend.
            | I had {x} last night. | I spent the whole afternoon with {x}. | I met {x} once.
            | We visited {x} in the summer. | I came across {x} on holiday.
            | Just got back from {x}. | I've been busy with {x} all week.""",
            """Oh, the {kind}! How did it go?
            | Oh, really? What did you think of the {kind}?""",
        ),
        (
            """I love {x}. | {x} is my favorite. | {x} was wonderful. | I can't get enough of {x}.
            | Nothing beats {x}. | {x} really made my day. | I'm a big fan of {x}.
            | {x} turned out better than I expected. | {x} saved me a lot of trouble.""",
            """I'm glad to hear it! What do you like most about that {kind}?
            | That's good to hear. What makes that {kind} stand out for you?""",
        ),
        (
            """I hate {x}. | {x} was a disappointment. | I'm fed up with {x}. | {x} is overrated.
            | My {x} broke again. | {x} ruined my evening. | I had a bad time with {x}.
            | Ugh, {x} is giving me trouble. | We ran out of {x}. | I lost my {x}.
            | {x} costs far too much these days. | I never liked {x} much.""",
            """I'm sorry to hear that. What happened with the {kind}?
            | That's a pity. Has the {kind} been a problem before?""",
        ),
        (
            """I'm thinking of trying {x}. | We're going to {x} next month. | I'm saving up for {x}.
            | I might get {x} tomorrow. | {x} is next on my list. | I can't wait for {x}.
            | I have to deal with {x} on Monday. | I plan to bring {x} to the party.""",
            """That sounds like a plan. What drew you to that {kind}?
            | I hope it goes well! Is that {kind} new to you?""",
        ),
        (
            """My sister loves {x}. | My boss is always talking about {x}. | {x} was in the news.
            | A friend of mine recommended {x}. | Everyone here is into {x} now.
            | My grandfather used to have {x}. | The kids have discovered {x}.
            | Our neighbour has a picture of {x} on the wall. | That reminds me of {x}.
            | They have changed {x} again. | The shop has stopped selling {x}.
            | Someone left {x} in the kitchen. | Tom says he prefers {x}.
            | The teacher put {x} on the test. | There was a long wait for {x} today.""",
            """Oh, the {kind}! And what do you think of it yourself?
            | Oh, really? Have you had much to do with that {kind} yourself?""",
        ),
    ]
)
ANY_REACTIONS = _options(
    """Oh, the {kind}! And what do you think of it yourself?
    | Ah, the {kind}. Can you tell me more about that?"""
)

INTRODUCTIONS = _options("My name is {x}. | I'm {x}. | This is {x}. | {x} here. | Call me {x}.")
WELCOME = "Nice to meet you, {x}! What can I do for you?"

ADMISSIONS = _options(
    """I don't know {x}. Can you tell me what it is?
    | I don't know anything about {x}, I'm afraid. What is it?
    | I haven't heard of {x}. Could you tell me more?"""
)

# A definition may go on past its first sentence.
FURTHER_FACTS = _options(
    """It costs {n} dollars. | It was first described in 19{n}. | It lasts about {n} days.
    | It comes from {x}. | It was named by {x}. | Most people find it in {x}. | It weighs {n} grams.
    | Keep it away from heat. | About {n} are known. | Never use it with {x}."""
)
