# A tea shop's bot. `kechat chat .` talks to it, and follows your edits at the next message.
name: Tea shop
model: HuggingFaceTB/SmolLM2-360M-Instruct  # after `kechat train recipe.yaml`: runs/shop
instructions: >-
  You are the assistant of a small tea and coffee shop. Answer in one or two short sentences.
  Use only the facts below, and never invent others.
glossary: glossary.csv

# What the user wants. A message has one intent, or none if the classifier is unsure.
intents:
  greeting:
    examples: [hi, hello there, good morning, hey]
  opening_hours:
    examples:
      - when do you open
      - are you open on Sunday
      - what time do you close today
      - what are your hours
  delivery:
    examples:
      - do you deliver
      - how much is shipping
      - can you post things abroad
      - how long does delivery take
  order_status:
    examples:
      - where is my order
      - has my parcel been sent yet
      - my package hasn't arrived
      - can you track order 5521
  thanks:
    examples: [thanks, thank you very much, "cheers, that helps"]
  # No route names this one. It keeps such questions from being taken for the intents above.
  advice:
    examples:
      - what is Brelvo
      - how do I brew it
      - does it contain caffeine
      - what goes well with cake
      - I bought some coffee yesterday
      - how are you today

# Names alone are enough for these three.
topics: [tea, coffee, baking]
tags: [complaint, urgent]
entity_types: [drink, food, utensil, place, person]

# The first route that matches answers.
routes:
  - when: {intent: greeting}
    say: Hello! Ask me about our teas, coffees and cakes, or about an order.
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
  - when: {intent: thanks}
    say: [You're welcome!, Any time.]
  - when: {tags: [complaint, urgent]}
    say: I'm sorry about that. Please ring us on 01632 960123, and we will put it right at once.
  - when: {topic: baking}
    generate:
      notes: [All our bread and cakes are baked in the shop.]
  - generate: {}
