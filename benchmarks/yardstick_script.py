"""A search and an explanation as one would write them with transformers alone.

python yardstick_script.py MODEL search TEXT VECTORS.npy
python yardstick_script.py MODEL explain TEXT PHOTO
"""

import sys

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

if __name__ == "__main__":
    folder, command, text, file = sys.argv[1:]
    model, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    photo = Image.open(file).convert("RGB") if command == "explain" else None
    inputs = processor(text=[text.lower()], images=photo, padding="max_length", max_length=64, return_tensors="pt")
    with torch.inference_mode():
        if command == "search":
            query = model.get_text_features(**inputs).pooler_output[0].numpy()
            print(np.argsort(-np.load(file) @ query)[:10])
        else:
            output = model(**inputs)
            regions = model.vision_model.head(output.vision_model_output.last_hidden_state.transpose(0, 1))
            print(output.logits_per_text, (regions @ output.text_embeds[0]).argmax())
