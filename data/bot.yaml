# A tea shop's bot. `kechat chat .` talks to it, and follows your edits at the next message.
name: Tea shop
model: HuggingFaceTB/SmolLM2-360M-Instruct  # after `kechat train recipe.yaml`: runs/shop
instructions: >-
  You are the assistant of a small tea and coffee shop. Answer in one or two short sentences.
  Use only the facts below, and never invent others.
glossary: glossary.csv

# What the user wants. A message has one intent, or none if the classifier is unsure.
intents:
  greeting: [hi, hello there, good morning, hey]
  goodbye: [bye, see you later, have a nice day]
  thanks: [thanks, thank you very much, "cheers, that helps"]
  opening_hours:
    - when do you open
    - are you open on Sunday
    - what time do you close today
    - what are your hours
  delivery:
    - do you deliver
    - how much is shipping
    - can you post things abroad
    - how long does delivery take
  order_status:
    - where is my order
    - has my parcel been sent yet
    - my package hasn't arrived
    - can you track order 5521
  refund:
    - I want my money back
    - can I return this
    - please cancel my order
  what_is:
    - what is Brelvo
    - what's Ghorsk?
    - tell me about Takkoro Bem
    - what is it
  # No route names these two. They keep such messages from being taken for the intents above.
  advice:
    - how do I brew it
    - does it contain caffeine
    - is Limbrizel vegan
    - I'd like to order a cake
    - I bought some coffee yesterday
    - my kettle is broken
  small_talk: [how are you today, what time is it, tell me a joke, ok, "no"]

# What the message is about. Names alone would do; examples make it surer.
topics:
  tea: [how long should I steep green tea, a pot of oolong]
  coffee: [which beans suit espresso, a dark roast]
  baking: [what bread do you have, is the cake fresh]
  other: [what's the weather like, who is she, do you deliver, is it loud]

# A message has any number of tags.
tags:
  complaint:
    - the coffee was stale
    - this is terrible, I'm very unhappy
    - it arrived broken and I need a new one today
    - wrong item again, sort it out now!
  urgent:
    - I need it by tomorrow
    - please hurry, as soon as you can
    - it arrived broken and I need a new one today
    - wrong item again, sort it out now!

# What kind of thing each name is, also where the glossary lacks it.
entity_types:
  drink: {words: [tea, coffee]}
  food: {words: [bread, cake]}
  utensil: {words: [mug, kettle, grinder]}
  place:
  person:

# The first route that matches answers.
routes:
  - when: {intent: greeting}
    say: Hello! Ask me about our teas, coffees and cakes, or about an order.
  - when: {intent: goodbye}
    say: Goodbye!
  - when: {intent: thanks}
    say: [You're welcome!, Any time.]
  - when: {intent: opening_hours}
    say: We are open from nine to six, Monday to Saturday.
  - when: {intent: delivery, mention: place}
    say: We can deliver to {place}. It takes two to four days.
  - when: {intent: delivery}
    say: We deliver in two to four days, and it is free for orders over £30.
  - when: {intent: order_status}
    ask: {order_number: Which order number is it?}
    # To look it up, write `call: look_up_order` here and pass --handlers FILE.py.
    say: Thank you. We will email you today about order {order_number}.
  - when: {intent: refund}
    say: You can cancel or return an order within 30 days. Just reply to its receipt.
  - when: {intent: what_is, mention: unknown}
    say: I don't know {mention} yet. It is not in my glossary.
  - when: {tags: [complaint, urgent]}
    say: I'm sorry about that. Please ring us on 01632 960123, and we will put it right at once.
  - when: {topic: baking}
    generate:
      notes: [All our bread and cakes are baked in the shop.]
  - generate: {}
